"""Triangle meshes of everything in a scene, free of any renderer."""
