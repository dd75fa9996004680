"""Publishes events and states over MQTT, and takes commands from it."""
