"""Takes the manual's screenshots, of the synthetic demo. It needs a screen of at least 1366 × 768."""

import tempfile
from pathlib import Path

import napari
from PIL import Image
from qtpy.QtTest import QTest

from napari_vib.protocol import run
from napari_vib.protocol.demo import demo_study

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def main(folder):
    def shoot(name, *workers):
        QTest.qWait(500)
        while dock.busy or any(worker.busy for worker in workers):
            QTest.qWait(300)
        QTest.qWait(1000)
        picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
        picture.save(IMAGES / f"{name}.jpg", quality=80, subsampling=0)

    study = demo_study(folder)
    run(study)
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    _, dock = viewer.window.add_plugin_dock_widget("napari-vib", "Protocol")
    dock.session.open(folder)
    for step in ("study", "label", "register", "average", "measure"):
        dock.go_to(step)
        shoot(step)
    catalogue = dock.open_catalogue()
    catalogue.question.setText("high in the mushroom body")
    catalogue.ask()
    while catalogue.worker.busy:
        QTest.qWait(100)
    catalogue.heat_map.verticalHeader().sectionClicked.emit(1)
    shoot("catalogue", catalogue.worker)
    dock.go_to("review")
    dock.wizard.edit(study.brains[0], review=True)
    shoot("review", dock.wizard.editor.bench.worker)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        main(Path(work) / "vib-demo")
