# An acceleration that a link, or the centre of mass, should have.
# "World" is the URDF's root link, unless the base floats.

string frame                 # The link; empty means `tool_frame`
bool center_of_mass          # For the centre of mass of a floating robot instead of a link; only x, y and z
geometry_msgs/Accel acceleration_in_world  # Of the link's origin [m/s^2], and angular [rad/s^2]
string[] axes                # Those of x, y, z, rx, ry, rz that count; empty means all
int32 priority               # A lower number goes first, and gives up nothing for a higher one
float64 weight 1.0           # On the squared error, against other tasks of the same priority
