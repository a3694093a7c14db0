# A rigid body that the robot carries.

float64 mass                        # [kg]; 0 means no payload
geometry_msgs/Point center_of_mass  # [m], in `frame`
float64[6] inertia                  # [kg m^2] about the centre of mass, axes of `frame`: ixx, ixy, ixz, iyy, iyz, izz
string frame                        # The link that it is fixed to; empty means the `tool_frame` parameter
