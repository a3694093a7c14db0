# What torque_controller is doing. Arrays follow `joint_names`; units are rad, m, N m and N.

std_msgs/Header header                   # The stamp of the joint state that was answered
string[] joint_names                     # The commanded joints, in command order
string mode                              # The control law in force
string state                             # The supervisor's state: waiting, standby, holding, tracking, braking or fault
string fault                             # The kind of the latched fault; empty if there is none
string message                           # The cause of the fault, or what the controller waits for

builtin_interfaces/Time trajectory_start # When the running or last trajectory started
float64 trajectory_time                  # [s] since then
float64[] reference_position             # Where the joints should be
float64[] reference_velocity             # How fast they should move
float64[] reference_acceleration         # How they should accelerate
float64[] position                       # Measured
float64[] velocity                       # Measured, or estimated from positions
float64[] position_error                 # Reference minus measured; the short way round on continuous joints
float64[] velocity_error                 # Reference minus measured

float64[] effort                         # The command: model + feedback - compensated, after limits
float64[] inertial                       # The model's M a
float64[] coriolis                       # The model's C v
float64[] gravity                        # The model's g
float64[] friction                       # The model's drive losses
float64[] feedback                       # All that is added to the model, the integral included
float64[] compensated                    # What the robot's own controller adds, and the command leaves out
float64[] external_effort                # The observer's estimate of J^T wrench; empty if it is off
float64[] temperature                    # [deg C] of the windings; NaN without thermal data
bool[] saturated                         # The command was cut at the effort limit
bool[] rate_limited                      # The command was cut at the effort rate limit

uint64 payload_revision                  # The payload in force, as on the `payload` topic
uint64 dropped_states                    # Unusable joint states since the start
float64 period                           # [s] between joint states, averaged
float64 longest_period                   # [s] between joint states since the last of these messages
float64 compute_time                     # [s] from receiving the last state to publishing its command
