# A force and a torque that the environment applies to the robot.

string frame                 # The link at whose origin it acts; empty means the `tool_frame` parameter
string expressed_in          # The link whose axes `wrench` uses; empty means the URDF's root link
geometry_msgs/Wrench wrench  # Force [N], and torque [N m] about the origin of `frame`
