"""Passes on only what has been judged.

A `Gate` turns a source's chunks into items: packets that may leave, and covers where they may not. A
`Playout` turns items into one continuous programme, with slate and silence, for a muxer to write.
"""
