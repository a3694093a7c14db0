# What adaptation has learned, as it is in force. Arrays follow `joint_names`; a prismatic joint has m, N and kg.

std_msgs/Header header     # The stamp of the joint state that was last answered
string status              # waiting (for a commanded motion), learning, disturbed (as by a touch) or frozen
Payload payload            # All that the robot carries besides its tool
float64 mass_deviation     # [kg]: one standard deviation, given that the links' masses are right
string[] joint_names       # The commanded joints, in command order
float64[] armature         # [kg m^2]
float64[] viscous_friction # [N m s/rad]
float64[] coulomb_friction # [N m]
