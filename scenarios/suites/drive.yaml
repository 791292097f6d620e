description: Drives at 30 frames a second, to replay at each network's own frame rate
scenarios: [roadside]
networks: ["builtin:signs-*", "builtin:eyebots-*"]
seed: 5
episodes: 12
conditions: [clean, occluder:3, low_light:3, glare:3, fog:3, rain:3, motion_blur:3]
