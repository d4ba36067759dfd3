"""The class that users load."""

from structgen.tasks.generation import GeneratingModel


class Model(GeneratingModel):
    """A local language model that gives valid, typed output. One may be called from many threads and from asyncio."""
