import pickle

import numpy as np
import pytest
from scipy import ndimage
from skimage import registration, transform

import imagekit


def test_the_sign_is_the_opposite_of_scikit_images(texture, moved):
    scene = texture((96, 96))
    moving = moved(scene, (3.25, -5.5))
    found = imagekit.register(scene, moving)
    assert (found.status, found.doubt) == ("ok", None)
    np.testing.assert_allclose(found.shift.yx, (3.25, -5.5), atol=0.02)
    theirs = registration.phase_cross_correlation(scene, moving, upsample_factor=20, normalization=None)[0]
    np.testing.assert_allclose(-np.array(found.shift.yx), theirs, atol=0.06)
    np.testing.assert_allclose(found.apply(moving)[8:-8, 8:-8], scene[8:-8, 8:-8], atol=8)


def test_stacks_of_other_sizes_and_types(texture):
    scene = texture((28, 56, 56))
    found = imagekit.register(scene[2:26, 4:52, :48].astype(np.uint16), scene[:24, :44, 3:51])
    np.testing.assert_allclose(found.shift.zyx, (2, 4, -3), atol=0.05)
    assert found.matrix.shape == (4, 4)
    assert found.apply(scene[:24, :44, 3:51]).shape == (24, 48, 48)


@pytest.mark.parametrize("model, scale", [("rigid", 1), ("similarity", 1.1), ("affine", 1.1)])
def test_matrices_are_those_that_scikit_image_warps_by(texture, model, scale):
    scene, true = (
        texture((160, 160), sigma=2),
        transform.SimilarityTransform(scale=scale, rotation=0.2, translation=(9, -14)),
    )
    moving = transform.warp(scene, true.inverse, order=3, mode="reflect")
    found = imagekit.register(scene, moving, model=model)
    corners = np.array([[30, 30, 1], [130, 30, 1], [80, 130, 1]]).T
    np.testing.assert_allclose(found.matrix @ corners, true.params @ corners, atol=0.05)
    assert (found.degrees, found.scale) == pytest.approx((np.degrees(0.2), scale), abs=0.03)
    theirs = transform.warp(moving, found.matrix, order=1)
    np.testing.assert_allclose(
        imagekit.warp(moving, found.matrix, order=1)[40:110, 40:110], theirs[40:110, 40:110], rtol=1e-6
    )


def test_a_mask_rules_out_what_stays(texture):
    scene, dust = texture((80, 100)), texture((80, 80), seed=1) * 5
    reference, moving, valid = scene[:, 4:84].copy(), scene[:, :80].copy(), np.ones((80, 80), bool)
    reference[:44], moving[:44], valid[:44] = dust[:44], dust[:44], False
    assert imagekit.register(reference, moving, mask=valid).shift.x == pytest.approx(4, abs=0.05)


def test_a_guess_warns_at_the_callers_line(texture):
    with pytest.warns(imagekit.UnreliableWarning, match="cannot be trusted") as caught:
        found = imagekit.register(texture((64, 64)), texture((64, 64), seed=1))
    assert (found.status, caught[0].filename) == ("unreliable", __file__)
    assert found.doubt in repr(found)


def test_a_blank_image_has_no_shift(texture):
    with pytest.warns(imagekit.UnreliableWarning, match="blank"):
        found = imagekit.register(texture((64, 64)), np.zeros((64, 64)))
    assert found.status == "no-signal" and np.isnan(found.shift.x)
    with pytest.raises(ValueError, match="blank"):
        found.apply(np.zeros((64, 64)))


def test_batches_print_and_pickle(drifting):
    movie, track = drifting(6)
    against_one = imagekit.register_each(movie[0], movie)
    np.testing.assert_allclose(np.transpose(against_one.shift.yx), track, atol=0.05)
    paired = pickle.loads(pickle.dumps(imagekit.register_each(movie[:-1], movie[1:])))
    np.testing.assert_allclose([each.shift.yx for each in paired], np.diff(track, axis=0), atol=0.05)
    assert repr(paired).startswith("<Registrations of 5 images: 0 not ok")
    assert repr(pickle.loads(pickle.dumps(paired[0]))).startswith("<Registration ok: shift (x=0.5")
    assert b"imagekit._" not in pickle.dumps(paired)
    with pytest.raises(ValueError, match="as many"):
        imagekit.register_each(movie[:2], movie)


def test_the_slices_of_a_file_with_no_time_are_registered_each(texture):
    scene = texture((64, 80))
    imagekit.imwrite("slices.tif", np.float32([scene[:, left : left + 64] for left in range(3)]))
    file = imagekit.open("slices.tif")
    np.testing.assert_allclose(imagekit.register_each(file[0], file).shift.x, [0, -1, -2], atol=0.05)


def test_shift_is_scipys(texture):
    stack = texture((6, 20, 30))
    ours, theirs = (
        imagekit.shift(stack, (1, -2.5, 3.25), order=1),
        ndimage.shift(stack, (1, -2.5, 3.25), order=1),
    )
    np.testing.assert_allclose(ours[1:, :-4, 4:], theirs[1:, :-4, 4:])


def test_warp_has_a_shape_a_fill_and_a_field():
    colours = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    wider = imagekit.warp(colours, np.eye(3), output_shape=(2, 5), cval=9, channel_axis=-1)
    np.testing.assert_array_equal(wider, np.pad(colours, ((0, 0), (0, 1), (0, 0)), constant_values=9))
    stretch = imagekit.Field((0, 0, 0), (3, 3, 3), np.float32([[[[x, 0, 0] for x in (-3, 0, 3, 6)]]]))
    np.testing.assert_array_equal(
        imagekit.warp(np.uint8([[0, 10, 20, 30]]), np.eye(3), field=stretch), [[0, 20, 0, 0]]
    )
    for wrong in (
        {"cval": np.nan},
        {"cval": -1},
        {"order": 2},
        {"matrix": np.ones((3, 3))},
        {"matrix": np.diag([np.inf, 1, 1])},
    ):
        with pytest.raises(ValueError):
            imagekit.warp(colours[..., 0], **{"matrix": np.eye(3), **wrong})
