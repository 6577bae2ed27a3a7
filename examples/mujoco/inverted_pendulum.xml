<!-- A pole on a cart, with the sizes, limits and time step of Gymnasium's InvertedPendulum-v5. -->
<mujoco model="pole on a cart">
  <option timestep="0.02" integrator="RK4" gravity="0 0 -9.81"/>
  <worldbody>
    <body name="cart">
      <joint name="track" type="slide" axis="1 0 0" limited="true" range="-1 1" damping="1"/>
      <geom type="capsule" fromto="-0.1 0 0 0.1 0 0" size="0.1" contype="0" conaffinity="0"/>
      <body name="pole">
        <joint name="pivot" type="hinge" axis="0 1 0" limited="true" range="-90 90" damping="1"/>
        <geom type="capsule" fromto="0 0 0 0.001 0 0.6" size="0.049" contype="0" conaffinity="0"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor name="push" joint="track" gear="100" ctrllimited="true" ctrlrange="-3 3"/>
  </actuator>
</mujoco>
