<?xml version="1.0" encoding="UTF-8"?>
<executable>
  <category>MRI</category>
  <title>Voxkiln Reconstruction (command)</title>
  <description>Runs voxkiln recon. Voxkiln is research software, not a certified medical device.</description>
  <license>Apache-2.0</license>
  <contributor>The Voxkiln authors</contributor>
  <parameters>
    <label>Data</label>
    <description>The raw data and the result.</description>
    <file fileExtensions=".cfl,.hdr,.h5">
      <name>raw</name>
      <label>Trajectory or ISMRMRD file</label>
      <description>A BART trajectory, 3 x samples x spokes; or an ISMRMRD file, which needs no other.</description>
      <index>0</index>
      <channel>input</channel>
    </file>
    <file fileExtensions=".cfl,.hdr">
      <name>kspace</name>
      <label>K-space</label>
      <description>For a BART trajectory: 1 x samples x spokes x coils.</description>
      <longflag>kspace</longflag>
      <channel>input</channel>
    </file>
    <file fileExtensions=".cfl,.hdr">
      <name>maps</name>
      <label>Coil maps</label>
      <description>X x Y x Z x coils. If empty, they are estimated.</description>
      <longflag>maps</longflag>
      <channel>input</channel>
    </file>
    <image>
      <name>output</name>
      <label>Output volume</label>
      <description>The magnitude image.</description>
      <index>1</index>
      <channel>output</channel>
    </image>
    <string hidden="true">
      <name>refusal</name>
      <label>Refusal</label>
      <description>Why the command must not run. The module VoxkilnCommandGuard keeps it up to date.</description>
      <longflag>refusal</longflag>
      <default>Parent transforms cannot be checked; add the folder Scripted to the module paths.</default>
    </string>
  </parameters>
  <parameters>
    <label>Method</label>
    <description>How the image is found.</description>
    <integer-vector>
      <name>size</name>
      <label>Size</label>
      <description>X, Y and perhaps Z, with commas between them. BART files need it.</description>
      <longflag>size</longflag>
    </integer-vector>
    <double-vector>
      <name>fov</name>
      <label>Field of view</label>
      <description>X, Y and perhaps Z in mm. If empty, it is that of the ISMRMRD file, or voxels are 1 mm.</description>
      <longflag>fov</longflag>
    </double-vector>
    <string-enumeration>
      <name>method</name>
      <label>Method</label>
      <description>Least squares, gridding or total variation.</description>
      <longflag>method</longflag>
      <default>cg</default>
      <element>cg</element>
      <element>gridding</element>
      <element>tv</element>
    </string-enumeration>
    <double>
      <name>regularisation</name>
      <label>Regularisation</label>
      <description>For tv, more than 1 smooths more.</description>
      <longflag>regularisation</longflag>
      <default>1</default>
      <constraints>
        <minimum>0.01</minimum>
        <maximum>100</maximum>
        <step>0.01</step>
      </constraints>
    </double>
  </parameters>
</executable>
