"""Tests on packages too heavy for the default install. Nothing here may report to anyone."""

import os
import tempfile
from pathlib import Path

import pytest

os.environ.update(
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    HF_HUB_DISABLE_TELEMETRY="1",
    RAY_USAGE_STATS_ENABLED="0",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # On any system, this keeps Ray on the loopback address.
    NO_PROXY="127.0.0.1," + os.environ.get("NO_PROXY", ""),
)


@pytest.fixture(scope="session")
def cluster():
    import ray  # only now, as it reads the settings above

    with tempfile.TemporaryDirectory() as home:
        # Without this file, Ray asks the cloud providers' metadata services where it runs, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("HOME", home)
            ray.init("local", num_cpus=3, num_gpus=0, include_dashboard=False, object_store_memory=200 << 20)
        assert ray.util.get_node_ip_address() == "127.0.0.1"
        yield
        ray.shutdown()
