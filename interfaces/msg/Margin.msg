# Where one joint comes nearest to one limit.

string joint    # The joint's name
string limit    # position, velocity, acceleration, peak_effort, continuous_effort, effort_rate, torque_speed, temperature or braking
float64 time    # [s] from the start of the trajectory
float64 value   # The quantity there: a position, or else counted in the direction that is limited
float64 bound   # The limit there
string unit     # Of value, bound and margin
float64 margin  # What is left to the bound; negative past it
float64 usage   # The share of the allowed range that is used: 1 on the limit
