import av
import numpy as np
import pytest

from studio.audio import video
from studio.audio.video import Video
from studio.context import Context
from studio.errors import BadInput


def film(path, codec, b_frames):
    with av.open(str(path), "w") as container:
        picture = container.add_stream(codec, 25, {"bf": str(b_frames)}, width=64, height=48)
        sound = container.add_stream("pcm_s16le", rate=8000, layout="mono")
        for number in range(25):
            colour = np.full((48, 64, 3), number, np.uint8)
            container.mux(picture.encode(av.VideoFrame.from_ndarray(colour, format="rgb24")))
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
        frame.sample_rate, frame.pts = 8000, 0
        container.mux([*picture.encode(None), *sound.encode(frame), *sound.encode(None)])
    return Video(path, path.name)


@pytest.mark.parametrize("suffix", ["avi", "asf"])
def test_h264_with_b_frames_and_no_presentation_times_is_refused(tmp_path, suffix):
    with pytest.raises(BadInput, match=r"B-frames.*Convert it to an H\.264 MP4"):
        video.check(film(tmp_path / f"a.{suffix}", "libx264", 3), tmp_path / "b.mp4")


@pytest.mark.parametrize(
    ("suffix", "codec", "b_frames"),
    [("avi", "libx264", 0), ("avi", "mpeg4", 2), ("mkv", "libx264", 3)],
)
def test_an_accepted_video_keeps_its_frames_in_order(tmp_path, suffix, codec, b_frames):
    source, out = film(tmp_path / f"a.{suffix}", codec, b_frames), tmp_path / "b.mp4"
    video.check(source, out)
    video.write(source, out, [], [(0, 1)], keep_original=True, captions=[], context=Context())
    with av.open(str(out)) as container:
        times = [frame.time for frame in container.decode(video=0)]
    assert np.diff(times) == pytest.approx([0.04] * 24, abs=0.002)
