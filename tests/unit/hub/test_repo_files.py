from estkit.hub.repo_files import list_metric_files
from scripts.generate_metric import render_modules


def test_metric_files_include_every_generated_module():
    assert list_metric_files().keys() == {"README.md", "est_metric.py", "requirements.txt", *render_modules()}
