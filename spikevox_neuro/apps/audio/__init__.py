"""Sound in and out: decoding recordings, and synthesising speech."""
