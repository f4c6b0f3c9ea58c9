"""A hypothesis strategy that spoils a file as editing, copying and bad disks do."""

from hypothesis import strategies as st

PIECES = [b"", b" ", b"\n", b'"', b",", b"%", b"#", b"x", b"-", b"0", b"9" * 25, b"1e999", b"nan"]


@st.composite
def damaged(draw, content):
    content = content.encode() if isinstance(content, str) else content
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        end = start + draw(st.sampled_from([0, 1, 2, 10, len(content)]))
        piece = draw(st.sampled_from(PIECES) | st.binary(max_size=3))
        content = content[:start] + piece + content[end:]
    return content
