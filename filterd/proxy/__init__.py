"""Judges the video that passes through a web proxy.

`icap` takes each response from the proxy, and `service` decides what becomes of it. Only `worker` and what
it calls (`judge`, `survey`, `slates`) open media, and they run in processes of their own.
"""
