"""Streaming a corpus through a system: in steps, resumably, and on Ray if asked."""
