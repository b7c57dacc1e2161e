# Sizes and md5 sums as dcase_util 0.2.20 lists them. Only the md5 decides whether a download is right.
url: https://zenodo.org/record/{record}/files/{archive}
mixtures_per_class: 500
sets:
  TUT-acoustic-scenes-2017-development:
    record: 400515
    parts:
      doc: {bytes: 54796, md5: 2065495aaf3f1103e795c9899e2af1df}
      meta: {bytes: 104321, md5: 9007fd4772d816590c5db5f5e9568f5d}
      error: {bytes: 1432, md5: 802c700b021769e52a2c1e3b9c117a1b}
      audio.1: {bytes: 1071445248, md5: 251325a9afaaad0326ad1c57f57d514a}
      audio.2: {bytes: 1073453613, md5: c26861e05147dc319b4250eb103d9d99}
      audio.3: {bytes: 1073077819, md5: a4815775f8a5e629179726ee4cd4f55a}
      audio.4: {bytes: 1072822038, md5: 1732b03afe8c53ef8bba80ba14766e57}
      audio.5: {bytes: 1072644652, md5: 611be754a0c951185c6ae4b7643c19a0}
      audio.6: {bytes: 1072667888, md5: 165a201db800d3ea76fce5a9c2bd97d7}
      audio.7: {bytes: 1073417661, md5: c7d79db84264401c0f8680dcc36013ad}
      audio.8: {bytes: 1072381222, md5: 35043f25123439392338c790494c7a19}
      audio.9: {bytes: 1072087738, md5: 0805dcf5d8e6871dc9610182b2efb93a}
      audio.10: {bytes: 1046262120, md5: 5df83a191295a04e290b125c634e13e7}
  TUT-acoustic-scenes-2017-evaluation:
    record: 1040168
    parts:
      doc: {bytes: 53687, md5: 53709a07416ea3b617c02fcf67dbeb9c}
      meta: {bytes: 4473, md5: 200eee9493e8044403e1326e3d05cfde}
      audio.1: {bytes: 1071856687, md5: 3d6dda4445871e9544e0fefe7d14c7d9}
      audio.2: {bytes: 1073362972, md5: 4085ef5fa286f2169074993a4e405953}
      audio.3: {bytes: 1071521152, md5: cac432579e7cf2dff0aec7aaed248956}
      audio.4: {bytes: 382756463, md5: 664bf09c3d24bd26c6b587f1d709de36}
  TUT-rare-sound-events-2017-development:
    record: 401395
    parts:
      doc: {bytes: 21042, md5: 47c424fe90d2bdc53d9fdd84341c2783}
      source_data_events: {bytes: 639119477, md5: dc4b7eb77078b4cf1b670c6362679473}
      source_data_bgs_and_cvsetup.1: {bytes: 1072175672, md5: 6f1f4156d41b541d1188fcf44c9a8267}
      source_data_bgs_and_cvsetup.2: {bytes: 1073378284, md5: ff5dcbe250e45cc404b7b8a6013002ac}
      source_data_bgs_and_cvsetup.3: {bytes: 1069766123, md5: fb356ae309a40d2f0a38fc1c746835cb}
      source_data_bgs_and_cvsetup.4: {bytes: 1070042681, md5: 2a68575b2ec7a69e2cc8b16b87fae0c9}
      source_data_bgs_and_cvsetup.5: {bytes: 1073380909, md5: 84e70d855457a18115108e42ec04501a}
      source_data_bgs_and_cvsetup.6: {bytes: 1073021941, md5: 048ce898bd434097dd489027f7ba361d}
      source_data_bgs_and_cvsetup.7: {bytes: 1069890239, md5: 3ef1c89fcfac39918a5edc5abc6ed29b}
      source_data_bgs_and_cvsetup.8: {bytes: 180860904, md5: 69dcb81e70f4e6605e178693afcd7722}
  TUT-rare-sound-events-2017-evaluation:
    record: 1160455
    parts:
      doc: {bytes: 11701, md5: 36db98a94ce871c6bdc5bd5238383114}
      mixture_data.1: {bytes: 1071143794, md5: db4aecd5175dead27ceb2692e7f28bb1}
      mixture_data.2: {bytes: 1071773516, md5: e97d5842c46805cdb94e6d4017870cde}
      mixture_data.3: {bytes: 1073505512, md5: 1fe20c762cecd26979e2c5303c8e9f48}
      mixture_data.4: {bytes: 1071132551, md5: 5042cd00aed9af6b37a253e24f88554f}
      mixture_data.5: {bytes: 308314939, md5: 72180597ed5bfaa73491755f74b84738}
  TUT-sound-events-2017-development:
    record: 814831
    parts:
      doc: {bytes: 56150, md5: aa6024e70f5bff3fe15d962b01753e23}
      meta: {bytes: 140684, md5: 50e870b3a89ed3452e2a35b508840929}
      audio.1: {bytes: 1062653169, md5: 6f1cd31592b8240a14be3ee513db6a23}
      audio.2: {bytes: 213232458, md5: adcff03341b84dc8d35f035b93c1efa0}
  TUT-sound-events-2017-evaluation:
    record: 1040179
    parts:
      doc: {bytes: 54606, md5: 8bbf41671949edee15d6cdc3f9e726c9}
      meta: {bytes: 762, md5: a951598abaea87296ca409e30fb0b379}
      audio: {bytes: 388173790, md5: 1d3aa81896be0f142130ca9ca7a2b871}
