<!-- A 10 kg differential-drive rover on its dock, which is the pad at the origin. -->
<mujoco model="rover">
  <compiler angle="radian" autolimits="true"/>
  <option timestep="0.005" integrator="implicitfast"/>
  <statistic center="0 0 0" extent="4"/>

  <asset>
    <texture name="tiles" type="2d" builtin="checker" width="64" height="64"
             rgb1="0.3 0.32 0.35" rgb2="0.38 0.4 0.43"/>
    <material name="tiles" texture="tiles" texuniform="true"/>
  </asset>

  <default>
    <default class="wheel">
      <!-- The friction is the gearbox's, and takes most of the energy. -->
      <joint axis="0 1 0" frictionloss="1.2" damping="0.03" armature="0.01"/>
      <geom type="sphere" size="0.1" mass="0.5" rgba="0.1 0.1 0.1 1"/>
      <velocity kv="20" forcerange="-5 5"/>
    </default>
    <default class="caster">
      <geom type="sphere" size="0.04" mass="0.1" condim="1" priority="1" rgba="0.1 0.1 0.1 1"/>
    </default>
  </default>

  <worldbody>
    <light directional="true" dir="-0.3 0.3 -1"/>
    <geom type="plane" size="0 0 1" material="tiles"/>
    <site name="dock" type="cylinder" size="0.6 0.002" rgba="0.2 0.7 0.3 1"/>
    <body name="base" pos="0 0 0.1">
      <freejoint/>
      <geom type="box" pos="-0.03 0 0.02" size="0.25 0.13 0.05" mass="8.8" rgba="0.9 0.5 0.1 1"/>
      <geom class="caster" pos="-0.24 0 -0.06"/>
      <geom class="caster" pos="0.2 0 -0.058"/>
      <body name="left_wheel" pos="0 0.2 0">
        <joint name="left_wheel" class="wheel"/>
        <geom class="wheel"/>
      </body>
      <body name="right_wheel" pos="0 -0.2 0">
        <joint name="right_wheel" class="wheel"/>
        <geom class="wheel"/>
      </body>
    </body>
  </worldbody>

  <actuator>
    <velocity class="wheel" joint="left_wheel"/>
    <velocity class="wheel" joint="right_wheel"/>
  </actuator>
</mujoco>
