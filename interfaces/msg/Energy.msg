# The energy of one pass of a motion: with_regeneration = mechanical + friction + copper.

float64 mechanical              # [J]: the gain in kinetic and potential energy
float64 friction                # [J] lost in friction and gears
float64 copper                  # [J] lost in the windings whose resistance and torque constant are known
float64 with_regeneration       # [J] drawn from a supply that takes braking energy back
float64 without_regeneration    # [J] drawn if each drive burns its braking energy
float64 peak_power              # [W]: the most that is drawn at one moment, with regeneration
float64 peak_regenerated_power  # [W]: the most that is fed back at one moment
bool copper_known               # Copper loss is known, and so counted, for every drive
