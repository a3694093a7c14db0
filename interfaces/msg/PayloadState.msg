# The payload in force. Every node latches it on the `payload` topic and adopts the highest revision that it sees.

uint64 revision  # Grows with each change; 0 is the payload of a parameter file
Payload payload  # What the robot carries
