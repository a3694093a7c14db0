# What a motion asks of one joint. Peaks are magnitudes; NaN where the drive data do not tell.

string joint               # The joint's name
float64 min_position       # [rad] or [m]
float64 max_position       # [rad] or [m]
float64 peak_velocity      # [rad/s] or [m/s]
float64 peak_acceleration  # [rad/s^2] or [m/s^2]
float64 peak_effort        # [N m] or [N]: the total, whatever the hardware compensates
float64 rms_effort         # [N m] or [N], over the motion and the pause
float64 peak_current       # [A]
float64 peak_power         # [W]: effort times velocity
float64 peak_temperature   # [deg C] of the winding, once the repeated cycle has settled
float64 start_temperature  # [deg C] at the start of that cycle
