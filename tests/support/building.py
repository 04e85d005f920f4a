"""For the tests that build sear."""

import subprocess


def run(*command, status=0, **options):
    """Returns all that it prints."""
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert result.returncode == status, result.stdout[-8000:]
    return result.stdout
