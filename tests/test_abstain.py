"""The texts here are model-written."""

import textwrap
from pathlib import Path

import fakes
import pytest
from conftest import ESSAY

from irm_edge import Detector
from irm_edge.scoring import judge

FRENCH = """La bibliothèque de notre ville est ouverte tous les jours sauf le lundi. On y trouve des
romans, des journaux et des ordinateurs que chacun peut utiliser gratuitement. Les enfants viennent
le mercredi pour écouter des histoires, tandis que les étudiants préparent leurs examens dans la
grande salle. Sans ce lieu, beaucoup de gens resteraient seuls chez eux pendant tout l'hiver."""
SPANISH = """La biblioteca de nuestro pueblo abre todos los días menos el lunes. Allí hay novelas,
periódicos y ordenadores que cualquiera puede usar sin pagar. Los niños vienen los miércoles para
escuchar cuentos, mientras que los estudiantes preparan sus exámenes en la sala grande. Sin este
lugar, mucha gente se quedaría sola en casa durante todo el invierno."""
GERMAN = """Die Bücherei unserer Stadt ist jeden Tag außer Montag geöffnet. Dort gibt es Romane,
Zeitungen und Computer, die jeder kostenlos benutzen darf. Die Kinder kommen am Mittwoch, um
Geschichten zu hören, während die Studenten im großen Saal für ihre Prüfungen lernen. Ohne diesen
Ort würden viele Leute den ganzen Winter allein zu Hause bleiben, was sehr schade wäre."""
CHINESE = "我们镇上的图书馆除了星期一每天都开放。"
CHINESE += "那里有小说、报纸和人人都可以免费使用的电脑。"
CHINESE += "孩子们星期三来听故事，学生们则在大厅里准备考试。"
VERSE = """The river keeps its counsel in the dark,
And carries off the branches and the snow;
A heron stands beside the empty park,
With nowhere in particular to go.

The lamps come on along the northern wall,
The buses sigh and turn towards the hill;
I listen for a voice, or for a call,
And find the water, and the heron, still."""
FREE_VERSE = """i left the door
open for you and the cold came in
instead
it sat in your chair
and read the paper from back to front
the way you did
i made it tea
we did not speak about the garden or the gate
or why
the clock has been an hour wrong since spring"""


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "too_short"),
        (fakes.llm(1, 40), "too_short"),
        (FRENCH, "language"),
        (SPANISH, "language"),
        (GERMAN, "language"),
        (CHINESE, "language"),
        (f"{fakes.human(1, 80)} {FRENCH} {GERMAN}", "language"),
        (Path(judge.__file__).read_text(), "not_prose"),
        (" ".join(str(n * 7.31) for n in range(200)), "not_prose"),
        (VERSE, "not_prose"),
        (FREE_VERSE, "not_prose"),
        (fakes.llm(1, 30) * 8, "not_prose"),
        (f"> {fakes.llm(1)}", "not_prose"),
    ],
    ids=lambda value: value[:12],
)
def test_it_says_why_it_cannot_tell(detector, text, reason):
    result = detector.check(text)
    assert (result.verdict, result.reason, result.p_value) == ("inconclusive", reason, None)
    assert (result.score is None) == (result.tokens == 0)


@pytest.mark.parametrize("width", range(25, 100, 3))
def test_wrapped_prose_is_not_verse(detector, width):
    text = "\n".join(textwrap.fill(line, width) for line in ESSAY.read_text().splitlines())
    assert detector.check(text).reason is None


def test_a_foreign_quotation_does_not_stop_a_verdict(detector):
    assert detector.check(ESSAY.read_text() + FRENCH).reason is None


def test_a_setup_with_no_calibration_gives_only_a_score(store):
    with Detector(method="irm") as detector:
        result = detector.check(fakes.llm(1))
    assert (result.reason, result.calibration, result.threshold) == ("uncalibrated", None, None)
    assert result.score > 0
