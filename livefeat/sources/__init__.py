"""Where frames come from: photos, videos, cameras and streams."""
