"""The code that runs inside confined workers, one module for each role. Keep its imports light."""
