"""JSON transcript formats with one object per dialogue.

To add a format, write a module with `convert_transcript(record)`, which returns a dialogue dict built with the
helpers in `builders`, and add it with a test of its structure to `registry.TRANSCRIPT_FORMATS`.
"""
