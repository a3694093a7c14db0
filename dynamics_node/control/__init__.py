"""Control laws, observer and safety supervisor: a state in, a command out."""
