# A link that rests on something still. It may push, not pull, and must not slip.

string frame                           # The link
geometry_msgs/Point[] points_in_frame  # Where it touches [m]: a point, the ends of an edge or the corners of a sole; empty means its origin
geometry_msgs/Vector3 normal_in_world  # Out of the ground, towards the robot: 0, 0, 1 on level ground
float64 friction 0.7                   # The coefficient of friction
