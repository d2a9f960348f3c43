"""A trained policy from an ONNX file."""

from pathlib import Path

import numpy as np

from apir_shield_ros.errors import ConfigError, MessageError
from apir_shield_ros.sim.policies import Action, Observation


class OnnxPolicy:
    """Maps `[positions, velocities, last actuator command]`, shaped (1, 3 * joints), to a command.

    A second output, if there is one, holds the logits of the `modes`.
    """

    def __init__(self, path: Path, joints: int, commands: int, modes: int = 0) -> None:
        try:
            import onnxruntime
        except ImportError:
            raise ConfigError(
                "an ONNX policy needs onnxruntime: pip install 'apir_shield_ros[onnx]'"
            ) from None
        if not Path(path).is_file():
            raise ConfigError(f"there is no policy file {path}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # idle workers would spin on the safety nodes' cores
        try:
            self._session = onnxruntime.InferenceSession(
                str(path), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # onnxruntime's own classes share no other base
            raise ConfigError(f"{path} is not a valid ONNX model: {error}") from None
        inputs = self._session.get_inputs()
        wanted = (
            f"{path} must take one float32 input shaped (1, {3 * joints}): the positions, "
            f"velocities and last commands of {joints} joints"
        )
        if len(inputs) != 1:
            raise ConfigError(f"{wanted}. It has {len(inputs)} inputs")
        self._input = inputs[0].name
        try:
            trial = self._session.run(None, {self._input: np.zeros((1, 3 * joints), np.float32)})
        except Exception:
            raise ConfigError(f"{wanted}. It takes {inputs[0].type} {inputs[0].shape}") from None
        sizes = [np.size(output) for output in trial]
        if sizes[0] != commands:
            raise ConfigError(f"{path} gives {sizes[0]} commands for {commands} joints")
        if modes and sizes[1:] not in ([], [modes]):
            raise ConfigError(
                f"{path} may have one more output, of {modes} logits; its others hold {sizes[1:]}"
            )

    def __call__(self, seen: Observation) -> Action:
        row = np.concatenate([seen.positions, seen.velocities, seen.last_output], dtype=np.float32)
        if not np.isfinite(row).all():
            raise MessageError("not finite", "the policy needs a measured velocity of every joint")
        outputs = self._session.run(None, {self._input: row[None]})
        return Action(*(np.ravel(output).astype(float) for output in outputs[:2]))
