#!/usr/bin/env python-real
"""`voxkiln register` as a CLI module."""

from voxkiln_launcher import arguments, launch

launch("register", *arguments())
