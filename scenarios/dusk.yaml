description: Many robots and much clutter on a bare floor in bad light and weather, from a high camera
world: plain
episodes: 800
frames: 3
conditions: ['low_light:3..5', 'weather:3..5', 'color_cast:4..5', 'lens_dirt:3..5', 'noise:4..5']
objects:
  - {kind: any_eyebot, count: 2, at: [1400..2300, 1200..2200, 0..360]}
  - {kind: [eyebot_green, eyebot_blue, nothing], count: 3, at: [1500..2800, 900..2500, 0..360]}
  - {kind: [crate, lookalike], count: 6, at: [1400..2800, 900..2500, 0..360]}
camera:
  robot: labbot
  start: [500..800, 1500..1900, -15..15]
  drive:
    - straight: 300
