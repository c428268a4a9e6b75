// Filters the open image, or undoes its drift, with the imagekit command, and shows the result with its calibration.
// Put this file into Fiji's plugins folder. From another macro, give the settings and no dialog is shown:
//   runMacro(path, "job=median radius=2,2,1");   runMacro(path, "job=drift model=rigid");

filters = newArray("median", "gaussian", "mean", "min", "max", "variance", "open", "close", "top-hat", "dog");
if (nImages == 0) exit("imagekit: open an image first");

// Values with spaces go in square brackets, as ImageJ's own do.
function setting(key, usual) {
    all = " " + getArgument() + " ";
    start = indexOf(all, " " + key + "=");
    if (start < 0) return usual;
    start += lengthOf(key) + 2;
    if (substring(all, start, start + 1) == "[") return substring(all, start + 1, indexOf(all, "]", start));
    return substring(all, start, indexOf(all, " ", start));
}

command = setting("command", call("ij.Prefs.get", "imagekit.command", "imagekit"));
job = setting("job", "median");
radius = setting("radius", "2");
sigma2 = setting("sigma2", "");
unit = setting("unit", "voxel");
model = setting("model", "translation");
// As in ImageJ, channels count from 1. With 0 the first that has content leads.
channel = parseInt(setting("channel", "0"));

if (getArgument() == "") {
    Dialog.create("imagekit");
    Dialog.addChoice("Job", Array.concat(filters, "drift"), job);
    Dialog.addMessage("For a filter:");
    Dialog.addString("Radius or sigma (one number, or x,y,z)", radius);
    Dialog.addString("Second sigma of dog (empty for 1.6 times the first)", sigma2);
    Dialog.addChoice("Unit", newArray("voxel", "micron"), unit);
    Dialog.addMessage("For drift:");
    Dialog.addChoice("Model", newArray("translation", "rigid", "piecewise"), model);
    Dialog.addNumber("Leading channel (0 chooses one)", channel);
    Dialog.addString("Path of the imagekit command", command, 40);
    Dialog.show();
    job = Dialog.getChoice();
    radius = Dialog.getString();
    sigma2 = Dialog.getString();
    unit = Dialog.getChoice();
    model = Dialog.getChoice();
    channel = Dialog.getNumber();
    command = Dialog.getString();
    call("ij.Prefs.set", "imagekit.command", command);
}

// This fails before anything is saved, if there is no such command.
if (!startsWith(exec(command, "--version"), "imagekit")) exit("imagekit: '" + command + "' is not the imagekit command");

folder = getDirectory("temp") + "imagekit-" + d2s(getTime(), 0) + "-" + d2s(random() * 1e9, 0) + File.separator;
File.makeDirectory(folder);
input = folder + "image.tif";
output = folder + "result.tif";
title = getTitle();
original = getImageID();

// A copy is saved, since saving the image itself would mark its changes as saved, in a file that is then deleted.
hadSelection = selectionType() >= 0;
if (hadSelection) run("Select None");
wasHidden = is("Batch Mode");
if (!wasHidden) setBatchMode(true);
run("Duplicate...", "title=imagekit-copy duplicate");
saveAs("Tiff", input);
close();
if (!wasHidden) setBatchMode(false);
selectImage(original);
if (hadSelection) run("Restore Selection");

showStatus("imagekit: " + job + "...");
if (job == "dog" && sigma2 != "") {
    said = exec(command, "--messages=stdout", "--quiet", "filter", job, input, output, "--sigma=" + replace(radius, " ", ""), "--sigma2=" + replace(sigma2, " ", ""), "--unit=" + unit);
} else if (job != "drift") {
    size = "--radius=";
    if (job == "gaussian" || job == "dog") size = "--sigma=";
    said = exec(command, "--messages=stdout", "--quiet", "filter", job, input, output, size + replace(radius, " ", ""), "--unit=" + unit);
} else if (channel > 0) {
    said = exec(command, "--messages=stdout", "--quiet", "drift", input, "-o", output, "--shifts", folder + "shifts.csv", "--model=" + model, "--channel=" + d2s(channel - 1, 0));
} else {
    said = exec(command, "--messages=stdout", "--quiet", "drift", input, "-o", output, "--shifts", folder + "shifts.csv", "--model=" + model);
}

isDone = File.exists(output);
if (isDone) {
    open(output);
    rename(title + " - " + job);
    // Its file is deleted next, so closing it asks whether to save.
    setOption("Changes", true);
}
names = getFileList(folder);
for (n = 0; n < names.length; n++) isGone = File.delete(folder + names[n]);
isGone = File.delete(folder);

if (!isDone && said == "") said = "error: it did not take these settings; check the job, the radius and the model";
if (!isDone) exit("imagekit: " + said);
if (said != "") print("imagekit: " + said);
showStatus("");
