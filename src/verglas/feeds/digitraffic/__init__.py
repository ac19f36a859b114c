"""Fintraffic's Digitraffic: Finland's road weather stations and cameras."""
