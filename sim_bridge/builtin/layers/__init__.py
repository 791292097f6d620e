"""A renderer that draws each object alone, as a layer, and lays the layers over the world."""
