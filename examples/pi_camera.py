"""Prints what a Raspberry Pi's camera sees: python pi_camera.py [BUNDLE_OR_NETWORK]"""

import sys
import time

from picamera2 import Picamera2

from harness.robot import Group, Tracker

group, tracker = Group(*sys.argv[1:] or ["signs-0.25"]), Tracker()

with Picamera2() as camera:
    # Picamera2 names formats backwards: its BGR888 gives arrays in the RGB order that `see` needs.
    # Its RGB888 gives BGR, and its default gives four channels.
    stream = {"format": "BGR888", "size": (640, 480)}
    camera.configure(camera.create_video_configuration(main=stream))
    camera.start()
    while True:
        view = group.see(camera.capture_array())
        if view.warning:
            print("Slow down: the detector has probably missed something.")
        for track in tracker.update(view.detections, time.monotonic()):
            if track.confirmed:
                print(track.number, track.found.label, [round(edge) for edge in track.found.box])
