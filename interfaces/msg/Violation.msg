# One stretch of time in which a joint is past a limit, with the worst moment of it.

string joint        # The joint's name
string limit        # position, velocity, acceleration, peak_effort, continuous_effort, effort_rate, torque_speed, temperature or braking
float64 time        # [s] from the start of the trajectory: the worst moment
float64 value       # The quantity there: a position, or else counted in the direction that is limited
float64 bound       # The limit there
string unit         # Of value, bound and margin
float64 margin      # What is left to the bound, so negative
float64 usage       # The share of the allowed range that is used, so above 1
float64 start_time  # [s]: when the limit is first exceeded
float64 end_time    # [s]: when it is last exceeded
string cause        # The term that adds most: inertial, coriolis, gravity or friction; or path, speed or step (in acceleration)
bool slowing_helps  # The same path, run slowly enough, meets this limit there
string message      # All of that in a sentence
