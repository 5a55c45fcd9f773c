"""The columns of a *verdict*: what the appearance model says of a face-space picture."""

FACE = 0
"""The log odds that it shows a face, roughly registered."""
BLENDED = 1
"""The log odds that it is a double exposure."""
YAW, PITCH = 2, 3
OPENNESS = slice(4, 7)
"""Of the right eye, the left eye and the mouth."""
VISIBLE = slice(7, 19)
"""The log odds that each point shows."""
LOG_ERROR = slice(19, 31)
"""The log of each point's expected error, in face-space units."""
POINTS = slice(31, 55)
"""x and y of the twelve points in face space."""
MODES = slice(55, 79)
"""What the landmarks' shape model needs besides the points and the openness."""
LENGTH = 79
