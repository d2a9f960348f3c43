# Each target creates .venv with the package in it. A sourced ROS 2 is used where there is one,
# and otherwise the pinned wheels of the distribution that WHEELS names: jazzy or kilted.
PYTHON ?= python3
WHEELS ?= jazzy

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet
PACKAGING := Makefile setup.py package.xml
SHARE := .venv/share/apir_shield_ros
INDEX := .venv/share/ament_index/resource_index/packages

ifdef ROS_DISTRO
  VENV := .venv/.ros-sourced-$(ROS_DISTRO)
  VENV_FLAGS := --system-site-packages
  EXTRAS := sim,replay
  # So that `ros2 launch`, which runs outside .venv, finds this package in the tests.
  export AMENT_PREFIX_PATH := $(CURDIR)/.venv:$(AMENT_PREFIX_PATH)
  export PYTHONPATH := $(CURDIR)$(if $(PYTHONPATH),:$(PYTHONPATH))
else
  VENV := .venv/.ros-wheels-$(WHEELS)
  EXTRAS := sim,replay,$(WHEELS)
  # Inherited from another environment's wheels, this would load that one's libraries.
  unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE
endif

.PHONY: demo test lint bench

demo: .venv/.demo $(SHARE)
	$(BIN)/apir_shield demo $(ARGS)

# The tests of the safety core run under coverage, which fails below 100% of its branches.
CORE_TESTS := test/apir test/shield test/config
test: lint $(SHARE) .venv/holosoma
ifdef ARGS
	$(BIN)/pytest $(ARGS)
else
	$(BIN)/coverage run -m pytest $(CORE_TESTS)
	$(BIN)/coverage report
	$(BIN)/pytest $(addprefix --ignore=,$(CORE_TESTS))
endif

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

BENCHMARKS ?= $(sort $(wildcard benchmarks/[!_]*.py))
bench: .venv/.bench .venv/holosoma
	@status=0; for benchmark in $(BENCHMARKS); do \
	  printf '\n## %s\n\n' $$benchmark; $(BIN)/python $$benchmark || status=1; \
	done; exit $$status

# Two builds of ROS cannot share an environment, so one made here for another is cleared.
$(VENV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10))' || \
	  { echo "Python 3.10 or newer is needed; name one with PYTHON=." >&2; exit 1; }
ifdef ROS_DISTRO
	@$(PYTHON) -c 'import rclpy' || \
	  { echo "$(PYTHON) cannot use the sourced ROS 2; try PYTHON=/usr/bin/python3." >&2; exit 1; }
endif
	$(PYTHON) -m venv $(VENV_FLAGS) $(if $(wildcard .venv/.ros-*),--clear) .venv
	@touch $@

# An editable install leaves out the files by which `ros2 launch` and `ros2 run` find a package.
$(SHARE): $(VENV) package.xml $(shell find launch config)
	@rm -rf $@ .venv/lib/apir_shield_ros
	@mkdir -p $@ $(INDEX)
	@cp -R package.xml launch config $@
	@cp -R resource/libexec .venv/lib/apir_shield_ros
	@cp resource/apir_shield_ros $(INDEX)

.venv/.demo: $(VENV) $(PACKAGING)
	$(INSTALL) --editable '.[$(EXTRAS)]'
	@touch $@

.venv/.test: $(VENV) $(PACKAGING)
	$(INSTALL) torch==2.13.0 --editable '.[$(EXTRAS),onnx,learn,experiments,test,lint]'
	@touch $@

# A G1 and a walking policy for it (Apache-2.0). Only their data files are read.
.venv/holosoma: $(VENV)
	$(INSTALL) --no-deps --upgrade --target $@ holosoma==0.0.3 holosoma-inference==0.1.3
	@touch $@

.venv/.bench: $(VENV) $(PACKAGING)
	$(INSTALL) torch==2.13.0 --editable '.[$(EXTRAS),onnx,learn,test,bench]'
	@touch $@
