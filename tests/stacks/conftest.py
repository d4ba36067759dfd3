"""Tests on packages too heavy for the default install. Nothing here may report to anyone."""

import os

os.environ.update(
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    HF_HUB_DISABLE_TELEMETRY="1",
    RAY_USAGE_STATS_ENABLED="0",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # On any system, this keeps Ray on the loopback address.
    NO_PROXY="127.0.0.1," + os.environ.get("NO_PROXY", ""),
)
