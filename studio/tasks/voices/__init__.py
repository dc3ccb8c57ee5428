"""Users' own voices: cloning, designing, blending, listing, exporting and importing."""
