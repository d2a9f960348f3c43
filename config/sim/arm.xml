<!-- A light seven-joint arm with the joint ranges and torque limits of a Franka FR3. Its shape,
     masses and gains are our own. It is counterbalanced, and it collides with nothing. -->
<mujoco model="arm">
  <compiler angle="radian" autolimits="true"/>
  <option timestep="0.0025" integrator="implicitfast"/>
  <statistic center="0.1 0 0.45" extent="1.3"/>

  <default>
    <geom type="capsule" size="0.05" rgba="0.85 0.86 0.88 1" contype="0" conaffinity="0"/>
    <default class="large">
      <!-- The damping is the gearbox's friction, so effort and heat rise with speed. -->
      <joint damping="25" armature="0.2"/>
      <position kp="1200" kv="40" forcerange="-87 87"/>
    </default>
    <default class="small">
      <joint damping="2" armature="0.03"/>
      <position kp="100" kv="2" forcerange="-12 12"/>
    </default>
    <default class="hub">
      <geom type="sphere" size="0.06" mass="0" rgba="0.15 0.4 0.7 1"/>
    </default>
  </default>

  <worldbody>
    <light pos="1 -1 3" dir="-0.3 0.3 -1"/>
    <geom type="plane" size="1.5 1.5 0.1" pos="0 0 -0.6" rgba="0.3 0.32 0.35 1"/>
    <geom type="cylinder" size="0.08" fromto="0 0 -0.6 0 0 0.1" rgba="0.2 0.2 0.22 1"/>
    <body name="link1" pos="0 0 0.1" gravcomp="1">
      <joint name="joint1" class="large" axis="0 0 1" range="-2.7437 2.7437"/>
      <geom fromto="0 0 0 0 0 0.2" mass="2"/>
      <body name="link2" pos="0 0 0.2" gravcomp="1">
        <joint name="joint2" class="large" axis="0 1 0" range="-1.7837 1.7837"/>
        <geom class="hub"/>
        <geom fromto="0 0 0 0 0 0.16" mass="1.5"/>
        <body name="link3" pos="0 0 0.16" gravcomp="1">
          <joint name="joint3" class="large" axis="0 0 1" range="-2.9007 2.9007"/>
          <geom fromto="0 0 0 0.06 0 0.16" size="0.045" mass="1"/>
          <body name="link4" pos="0.06 0 0.16" gravcomp="1">
            <joint name="joint4" class="large" axis="0 -1 0" range="-3.0421 -0.1518"/>
            <geom class="hub" size="0.055"/>
            <geom fromto="0 0 0 -0.06 0 0.14" size="0.04" mass="0.8"/>
            <body name="link5" pos="-0.06 0 0.14" gravcomp="1">
              <joint name="joint5" class="small" axis="0 0 1" range="-2.8065 2.8065"/>
              <geom fromto="0 0 0 0 0 0.22" size="0.035" mass="0.5"/>
              <body name="link6" pos="0 0 0.22" gravcomp="1">
                <joint name="joint6" class="small" axis="0 -1 0" range="0.5445 4.5169"/>
                <geom class="hub" size="0.045"/>
                <geom fromto="0 0 0 0.08 0 0" size="0.03" mass="0.3"/>
                <body name="link7" pos="0.08 0 0" gravcomp="1">
                  <joint name="joint7" class="small" axis="0 0 -1" range="-3.0159 3.0159"/>
                  <geom fromto="0 0 0 0 0 -0.08" size="0.028" mass="0.15"/>
                  <geom type="box" pos="0 0 -0.11" size="0.015 0.06 0.015" mass="0.05"
                        rgba="0.9 0.5 0.1 1"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <position class="large" joint="joint1"/>
    <position class="large" joint="joint2"/>
    <position class="large" joint="joint3"/>
    <position class="large" joint="joint4"/>
    <position class="small" joint="joint5"/>
    <position class="small" joint="joint6"/>
    <position class="small" joint="joint7"/>
  </actuator>

  <keyframe>
    <key name="home" qpos="0 -0.785 0 -2.356 0 1.571 0.785"/>
  </keyframe>
</mujoco>
