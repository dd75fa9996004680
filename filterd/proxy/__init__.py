"""Judges the video and pictures that pass through a web proxy.

`icap` takes each response from the proxy, and `service` decides what becomes of it. Only `judge_process` and
what it calls (`judge`, `survey`, `slates`, `pictures`, `mp4_index`) decode media, in processes of their own.
"""
