description: A few robots on the marked track in hard sunlight, from a low camera
episodes: 800
frames: 3
conditions: [clean, 'shadows:3..5', 'glare:3..5', 'overexposure:3..5', 'motion_blur:3..5', 'occluder:3..5']
objects:
  - {kind: any_eyebot, at: [1450..2400, 400..950, 0..360]}
  - {kind: [eyebot_green, eyebot_blue, nothing], count: 2, at: [1500..2900, 250..1200, 0..360]}
  - {kind: [crate, lookalike, nothing], count: 2, at: [1450..2600, 250..1100, 0..360]}
camera:
  start: [600..900, 500..620, -12..12]
  drive:
    - straight: 300
