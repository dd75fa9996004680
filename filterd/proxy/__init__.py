"""Judges the video that passes through a web proxy.

`icap` takes each response from the proxy, and `service` decides what becomes of it. `judge`, `survey` and
`slates` are all that touch a demuxer or decoder, and they run in processes of their own.
"""
