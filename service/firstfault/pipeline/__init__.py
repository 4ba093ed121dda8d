"""The service: receive, buffer on disk, close, judge and export."""
