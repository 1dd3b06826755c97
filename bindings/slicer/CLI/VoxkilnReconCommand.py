#!/usr/bin/env python-real
"""`voxkiln recon` as a CLI module. K-space comes with a flag, as only those can be left empty."""

from voxkiln_launcher import arguments, launch

options, (raw, output) = arguments()
kspace = [value for name, value in options if name == "kspace"]
launch("recon", [pair for pair in options if pair[0] != "kspace"], [raw, *kspace, output])
