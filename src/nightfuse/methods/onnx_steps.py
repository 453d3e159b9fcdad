"""What `color`, `maps`, `tint` and `luma` do with OpenCV, said in ONNX's text form for `export`.

A test holds the two to within one level. A tie in the reduction, rounded otherwise, can move a pixel more.
"""

from nightfuse.methods.maps import SIZE_SLACK, WORKING_PIXELS
from nightfuse.methods.tint import AMBER, COOLEST, OUTLINE, WARMEST

LUMA = """
    zero = Constant <value_float = 0.0> ()
    half = Constant <value_float = 0.5> ()
    one = Constant <value_float = 1.0> ()
    white = Constant <value_float = 255.0> ()
    first = Constant <value_ints = [0]> ()
    batch = Constant <value_ints = [0, 1]> ()
    channel = Constant <value_ints = [2]> ()
    bt601 = Constant <value_floats = [0.29901123046875, 0.587005615234375, 0.113983154296875]> ()
    thermal = Cast <to = 1> (ir)
    levels = Cast <to = 1> (visible)
    three = Constant <value_ints = [1, 1, 3]> ()
    rgb = Expand (levels, three)
    exact_luma = MatMul (rgb, bt601)
    raised_luma = Add (exact_luma, half)
    luma = Floor (raised_luma)
    luma_column = Unsqueeze (luma, channel)
    chroma = Sub (rgb, luma_column)
"""

WHOLE = """
    seen_thermal = Identity (thermal)
    seen_luma = Identity (luma)
"""

# `Tiling.pad`, in place of WHOLE.
PADDED = """
    shape = Shape (ir)
    multiple = Constant <value_ints = [{0}]> ()
    corner = Constant <value_ints = [0, 0]> ()
    negated_shape = Neg (shape)
    lacking = Mod (negated_shape, multiple)
    padding = Concat <axis = 0> (corner, lacking)
    seen_thermal = Pad <mode = "edge"> (thermal, padding)
    seen_luma = Pad <mode = "edge"> (luma, padding)
"""

MULTIPLE = "multiple = Constant <value = double {{{0}}}> ()"

WORKING_SIZE = f"""
    shape = Shape (ir)
    size = Cast <to = 11> (shape)
    area = ReduceProd (size)
    most = Constant <value = double {{{WORKING_PIXELS}}}> ()
    slack = Constant <value = double {{{SIZE_SLACK}}}> ()
    unit = Constant <value = double {{1}}> ()
    share = Div (most, area)
    root = Sqrt (share)
    scale = Min (root, unit)
    scaled = Mul (size, scale)
    blocks = Div (scaled, multiple)
    generous_blocks = Add (blocks, slack)
    whole_blocks = Floor (generous_blocks)
    some_blocks = Max (whole_blocks, unit)
    working = Mul (some_blocks, multiple)
    working_size = Cast <to = 1> (working)
    working_shape = Cast <to = 7> (working)
    twice_working = Add (working_shape, working_shape)
    second = Constant <value_ints = [1]> ()
    pair = Constant <value_ints = [2]> ()
    inner_axes = Constant <value_ints = [1, 3]> ()
    thermal_0 = Identity (thermal)
    luma_0 = Identity (luma)
"""

HALVINGS = 6  # enough for the largest picture that is read

# `geometry.halved_towards`, one turn of it: blocks of 2x2 pixels, or of one where it has ended.
BLOCKS = """
    size_{0} = Shape (thermal_{0})
    odd_{0} = Mod (size_{0}, pair)
    short_{0} = Sub (twice_working, size_{0})
    hindrance_{0} = Max (odd_{0}, short_{0})
    worst_{0} = ReduceMax (hindrance_{0})
    ended_{0} = Min (worst_{0}, second)
    side_{0} = Sub (pair, ended_{0})
    count_{0} = Div (size_{0}, side_{0})
    rows_{0}, columns_{0} = Split <num_outputs = 2> (count_{0})
    blocks_{0} = Concat <axis = 0> (rows_{0}, side_{0}, columns_{0}, side_{0})
"""

HALVE = """
    {name}_blocks_{0} = Reshape ({name}_{0}, blocks_{0})
    {name}_mean_{0} = ReduceMean <keepdims = 0> ({name}_blocks_{0}, inner_axes)
    {name}_raised_{0} = Add ({name}_mean_{0}, half)
    {name}_{1} = Floor ({name}_raised_{0})
"""

CELLS = f"""
    halved_shape = Shape (thermal_{HALVINGS})
    full_size = Cast <to = 1> (halved_shape)
    cell_size = Div (full_size, working_size)
    cell_area = ReduceProd (cell_size)
    rows_full, columns_full = Split <num_outputs = 2> (full_size)
    rows_cell, columns_cell = Split <num_outputs = 2> (cell_size)
    rows_count, columns_count = Split <num_outputs = 2> (working_size)
"""

# How much of each pixel lies in each cell of the reduced picture.
OVERLAPS = """
    {0}_length = Squeeze ({0}_full)
    {0}_cells = Squeeze ({0}_count)
    {0}_pixel = Range (zero, {0}_length, one)
    {0}_pixel_end = Add ({0}_pixel, one)
    {0}_index = Range (zero, {0}_cells, one)
    {0}_index_column = Unsqueeze ({0}_index, second)
    {0}_start = Mul ({0}_index_column, {0}_cell)
    {0}_end = Add ({0}_start, {0}_cell)
    {0}_from = Max ({0}_start, {0}_pixel)
    {0}_to = Min ({0}_end, {0}_pixel_end)
    {0}_span = Sub ({0}_to, {0}_from)
    {0}_overlap = Relu ({0}_span)
"""

REDUCE = """
    {0}_short = MatMul (rows_overlap, {0}_{1})
    {0}_across = Transpose (columns_overlap)
    {0}_sum = MatMul ({0}_short, {0}_across)
    {0}_mean = Div ({0}_sum, cell_area)
    seen_{0} = Round ({0}_mean)
"""

FEED = """
    {0}_unit = Div (seen_{0}, white)
    {1} = Unsqueeze ({0}_unit, batch)
"""

FROM_LUMA = """
    fused_unit = Squeeze ({0}, batch)
    mixed = Mul (fused_unit, white)
"""

FROM_PADDED_LUMA = """
    padded_unit = Squeeze ({0}, batch)
    fused_unit = Slice (padded_unit, corner, shape)
    mixed = Mul (fused_unit, white)
"""

# One plane of some maps, at the picture's size.
PLANE = """
    {name}_index = Constant <value_ints = [{index}]> ()
    {name}_coarse = Gather <axis = 1> ({maps}, {name}_index)
    {name}_full = Resize <mode = "linear", axes = [2, 3]> ({name}_coarse, , , shape)
    {name} = Squeeze ({name}_full, batch)
"""

MIX = """
    from_ir = Mul (ir_gain, thermal)
    from_visible = Mul (visible_gain, luma)
    offset_levels = Mul (offset, white)
    mixed = Sum (from_ir, from_visible, offset_levels)
"""

OWN_COLOUR = """
    mixed_rounded = Round (mixed)
    fused_luma = Clip (mixed_rounded, zero, white)
    fused_column = Unsqueeze (fused_luma, channel)
    coloured = Add (fused_column, chroma)
    plain = Clip (coloured, zero, white)
"""

FADED_COLOUR = """
    saturation_column = Unsqueeze (saturation, channel)
    colour = Mul (chroma, saturation_column)
    fused_column = Unsqueeze (mixed, channel)
    coloured = Add (fused_column, colour)
    rounded = Round (coloured)
    plain = Clip (rounded, zero, white)
"""

UNTINTED = "fused = Cast <to = 2> (plain)"

# `contract.takes_tint`, and the maps of the mix that go with its answer.
TAKES_TINT = """
    channels = Shape <start = 2> (visible)
    several_channels = Greater (channels, second)
    chroma_size = Abs (chroma)
    most_chroma = ReduceMax <keepdims = 0> (chroma_size)
    has_colour = Greater (most_chroma, zero)
    brightest = ReduceMax <keepdims = 0> (luma)
    black = Equal (brightest, zero)
    not_grey = Or (has_colour, black)
    in_colour = And (several_channels, not_grey)
    chosen_maps = Where (in_colour, {tinted}, {plain})
"""

# A visible of one channel gives one channel.
TINTED = f"""
    amber = Constant <value_floats = {[float(level) for level in AMBER]}> ()
    coolest = Constant <value_float = {COOLEST:.1f}> ()
    luma_span = Constant <value_float = {WARMEST - COOLEST:.1f}> ()
    outline_start = Constant <value_float = {OUTLINE[0]}> ()
    outline_width = Constant <value_float = {OUTLINE[1] - OUTLINE[0]}> ()
    thermal_unit_full = Div (thermal, white)
    above_floor = Sub (thermal_unit_full, floor)
    warmth = Div (above_floor, span)
    above_coolest = Mul (warmth, luma_span)
    exact_heat = Add (above_coolest, coolest)
    rounded_heat = Round (exact_heat)
    heat_luma = Clip (rounded_heat, zero, white)
    heat_column = Unsqueeze (heat_luma, channel)
    unclipped_heat = Add (heat_column, amber)
    heat = Clip (unclipped_heat, zero, white)
    past_outline = Sub (warmth, outline_start)
    outline_share = Div (past_outline, outline_width)
    most_inside = Cast <to = 1> (in_colour)
    ramp = Relu (outline_share)
    inside = Min (ramp, most_inside)
    alpha = Mul (opacity, inside)
    alpha_column = Unsqueeze (alpha, channel)
    towards_heat = Sub (heat, plain)
    change = Mul (towards_heat, alpha_column)
    blended = Add (plain, change)
    tinted = Round (blended)
    three_channels = Cast <to = 2> (tinted)
    fused = Slice (three_channels, first, channels, channel)
"""
