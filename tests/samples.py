"""One recording's two events in each format, under the end of a file name."""

import json

EVENTS = [(0.5, 1.25, "wren"), (2.0, 2.75, "owl")]
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
REGIONS = [{"start": onset, "end": offset, "labels": [label], "channel": 0} for onset, offset, label in EVENTS]
UPLOAD = "/data/upload/3/0a1b2c3d-00.wav"
TASK = {
    "id": 7,
    "data": {"audio": UPLOAD},
    "annotations": [{"was_cancelled": True, "result": []}, {"result": [{"value": each} for each in REGIONS]}],
    "predictions": [{"result": [{"value": {"start": 0, "end": 3, "labels": ["guess"]}}]}],
}
FORMATS = {
    ".Table.1.selections.txt": f"{RAVEN}\tAnnotation\tClass\n1\tSpectrogram 1\t1\t0.5\t1.25\t900\t3000\t\twren\n"
    "2\tSpectrogram 1\t1\t2\t2.75\t300\t600\t\towl\n",
    ".kaleidoscope.csv": "FOLDER,IN FILE,CHANNEL,OFFSET,DURATION,AUTO ID*,MANUAL ID\n,00.wav,0,0.5,0.75,x,wren\n"
    ",00.wav,0,2,0.75,x,owl\n",
    ".durations.csv": "onset,duration,label\n0.5,0.75,wren\n2,0.75,owl\n",
    ".milliseconds.csv": "start_ms,endMs,species\n500,1250,wren\n2000,2750,owl\n",
    ".classes.csv": "Starttime,Endtime,wren,owl\n0.5,1.25,POS,UNK\n2,2.75,NEG,POS\n",
    ".ones.csv": "start_time,end_time,wren,owl\n0.5,1.25,1,0\n1.25,2,0,0\n2,2.75,0,1\n",
    ".das.csv": "name,start_seconds,stop_seconds\nwren,0.5,1.25\nowl,2,2.75\nother,,\n",
    ".r.csv": '"sound.files","start","end","label"\n"1","00.wav",0.5,1.25,"wren"\n"2","00.wav",2,2.75,"owl"\n'
    '"3","00.wav",NA,NA,NA\n',
    ".elan.txt": "calls\t\t00:00:00.500\t0.5\t00:00:01.250\t1.25\t00:00:00.750\t0.75\twren\n"
    "calls\t\t00:00:02.000\t2.0\t00:00:02.750\t2.75\t00:00:00.750\t0.75\towl\n",
    ".elan-ms.txt": "calls\t500\t1250\t750\twren\ncalls\t2000\t2750\t750\towl\n",
    ".elan-headed.txt": "Begin Time - msec\tEnd Time - msec\tDuration - msec\tcalls\tnotes\n500\t1250\t750\twren\t\n"
    "2000\t2750\t750\towl\t\n",
    ".regions.csv": "0.500000000,1,0.750000000,wren\n2.000000000,2,0.750000000,owl\n",
    ".tabs.txt": "00.500\t\t01.250\t\twren\n02.000\t\t02.750\towl\n",
    ".aligned.lab": "5000000 12500000 wren -410.2 WORD\n20000000 27500000 owl -0.1\n",
    ".rttm": "SPKR-INFO 00 1 <NA> <NA> <NA> unknown wren <NA>\nSPEAKER 00 1 0.5 0.75 <NA> <NA> wren <NA> <NA>\n"
    "SPEAKER 00 1 2.0 0.75 <NA> <NA> owl <NA> <NA>\n",
    ".json": json.dumps([TASK, {"id": 8, "data": {"audio": "/data/upload/3/ffffffff-01.wav"}, "annotations": []}]),
    ".min.json": json.dumps([{"audio": UPLOAD, "id": 7, "annotation_id": 1, "label": REGIONS}]),
    ".studio.csv": f'annotation_id,audio,label\n1,{UPLOAD},"{json.dumps(REGIONS).replace(chr(34), 2 * chr(34))}"\n',
    ".svl": """<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE sonic-visualiser><sv><data>
<model id="1" sampleRate="8000" type="sparse" dimensions="3" subtype="region" dataset="0"/><dataset id="0">
<point frame="4000" value="0" duration="6000" label="wren"/><point frame="16000" value="1" duration="6000" label="owl"/>
</dataset></data></sv>""",
    ".eaf": """<?xml version="1.0" encoding="UTF-8"?><ANNOTATION_DOCUMENT><HEADER TIME_UNITS="milliseconds">
<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/my%20data/00.wav" MIME_TYPE="audio/x-wav" TIME_ORIGIN="500"/></HEADER>
<TIME_ORDER><TIME_SLOT TIME_SLOT_ID="a" TIME_VALUE="0"/><TIME_SLOT TIME_SLOT_ID="b" TIME_VALUE="750"/>
<TIME_SLOT TIME_SLOT_ID="c" TIME_VALUE="1500"/><TIME_SLOT TIME_SLOT_ID="d" TIME_VALUE="2250"/></TIME_ORDER>
<TIER TIER_ID="default"/><TIER TIER_ID="calls">
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="1" TIME_SLOT_REF1="a" TIME_SLOT_REF2="b">
<ANNOTATION_VALUE>wren</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="2" TIME_SLOT_REF1="c" TIME_SLOT_REF2="d">
<ANNOTATION_VALUE>owl</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER></ANNOTATION_DOCUMENT>""",
}
