# What the ground applies at one contact.

string frame                             # The link
geometry_msgs/Vector3[] forces_in_world  # [N] at each of the contact's points
geometry_msgs/Wrench wrench_in_world     # Their sum, with the torque [N m] about the link's origin
